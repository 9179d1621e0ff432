"""From a photo, a scan or a drawing to a picture in MNIST's form."""
