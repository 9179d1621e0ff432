# /// script
# dependencies = ["numpy", "torch", "torchvision"]
# ///
"""PyTorch peers, written from their published settings. Prints one line of JSON.

`seconds` runs from building the model to the trained weights, as our `seconds.train` does.
"""

import argparse
import itertools
import json
import math
import time
from collections.abc import Iterable

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset
from torchvision.transforms import RandomAffine
from torchvision.transforms.functional import to_pil_image, to_tensor

CLASSIC = {
    "small": lambda: nn.Sequential(
        nn.Conv2d(1, 64, 3), nn.ReLU(), nn.Conv2d(64, 32, 3), nn.ReLU(),
        nn.Flatten(), nn.Linear(18432, 10),
    ),
    "medium": lambda: nn.Sequential(
        nn.Conv2d(1, 32, 5), nn.ReLU(), nn.MaxPool2d(2), nn.Dropout(0.2),
        nn.Flatten(), nn.Linear(4608, 128), nn.ReLU(), nn.Linear(128, 10),
    ),
    "big": lambda: nn.Sequential(
        nn.Conv2d(1, 30, 5), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(30, 15, 3), nn.ReLU(),
        nn.Dropout(0.2), nn.Flatten(), nn.Linear(1500, 128), nn.ReLU(),
        nn.Linear(128, 50), nn.ReLU(), nn.Linear(50, 10),
    ),
}  # fmt: skip

Data = dict[str, np.ndarray]
Batches = Iterable[tuple[torch.Tensor, torch.Tensor]]


def tensors(data: Data, part: str, device: str) -> tuple[torch.Tensor, torch.Tensor]:
    images = torch.from_numpy(data[f"x_{part}"]).float().div(255).unsqueeze(1)
    return images.to(device), torch.from_numpy(data[f"y_{part}"]).long().to(device)


def clock() -> float:
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


def step(
    model: nn.Module,
    optimizer: torch.optim.Optimizer,
    images: torch.Tensor,
    labels: torch.Tensor,
    autocast: bool = False,
) -> None:
    optimizer.zero_grad()
    with torch.autocast(images.device.type, torch.bfloat16, enabled=autocast):
        loss = nn.functional.cross_entropy(model(images), labels)
    loss.backward()
    optimizer.step()


def accuracy(model: nn.Module, images: torch.Tensor, labels: torch.Tensor) -> float:
    model.eval()
    with torch.no_grad():
        guesses = torch.cat([model(batch).argmax(1) for batch in images.split(500)])
    return int((guesses == labels).sum()) / len(labels)


def one_cycle(data: Data, args: argparse.Namespace) -> dict[str, float]:
    """The settings of tuomaso/train_mnist_fast, the quickest public way to 99% that we know."""
    images, labels = tensors(data, "train", args.device)
    test_images, test_labels = tensors(data, "test", args.device)
    mean, spread = images.mean(), images.std()
    images, test_images = (images - mean) / spread, (test_images - mean) / spread
    start = clock()
    model = nn.Sequential(
        nn.Conv2d(1, 24, 5), nn.MaxPool2d(2), nn.ReLU(),
        nn.Conv2d(24, 32, 3), nn.MaxPool2d(2), nn.ReLU(),
        nn.Flatten(), nn.Linear(800, 256), nn.ReLU(), nn.Linear(256, 10),
    ).to(args.device, memory_format=torch.channels_last)  # fmt: skip
    optimizer = torch.optim.Adam(model.parameters(), betas=(0.7, 0.9))
    steps = args.epochs * math.ceil(len(images) / 256)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, max_lr=0.01, total_steps=steps, cycle_momentum=False
    )
    for _ in range(args.epochs):
        for rows in torch.randperm(len(images), device=args.device).split(256):
            step(model, optimizer, images[rows], labels[rows], args.autocast)
            schedule.step()
    return {"seconds": clock() - start, "accuracy": accuracy(model, test_images, test_labels)}


class FourFold(Dataset):
    """Each picture once as it is and three times warped."""

    def __init__(self, images: np.ndarray, labels: np.ndarray) -> None:
        self.images, self.labels = images, labels
        self.warp = RandomAffine(5, translate=(0.04, 0.04), scale=(0.98, 1.02))

    def __len__(self) -> int:
        return 4 * len(self.images)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        row, copy = divmod(index, 4)
        picture = to_pil_image(self.images[row])
        return to_tensor(self.warp(picture) if copy else picture), int(self.labels[row])


def classic(data: Data, args: argparse.Namespace) -> dict[str, float]:
    """The textbook recipe as Kaggle notebooks write it. Only its pace is measured."""
    pictures = FourFold(data["x_train"], data["y_train"])
    batches = iter(DataLoader(pictures, batch_size=64, shuffle=True, num_workers=4))
    model = CLASSIC[args.peer]().to(args.device)
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)
    for steps in (20, args.steps):  # start-up would weigh more here than in a whole run
        start = clock()
        for images, labels in itertools.islice(batches, steps):
            step(model, optimizer, images.to(args.device), labels.to(args.device))
    return {"images_per_second": 64 * args.steps / (clock() - start)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["one-cycle", *CLASSIC])
    parser.add_argument("--data", required=True, help="an .npz with x_train, y_train and so on")
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("--steps", type=int, default=400)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--warm", action="store_true", help="time a second run in this process")
    parser.add_argument("--autocast", action="store_true", help="compute in bfloat16")
    args = parser.parse_args()
    data = dict(np.load(args.data))
    torch.optim.Adam([torch.zeros(1, requires_grad=True)])  # its lazy imports stay off the clock
    for _ in range(1 + args.warm):
        torch.manual_seed(args.seed)
        result = (one_cycle if args.peer == "one-cycle" else classic)(data, args)
    print(json.dumps(result))


if __name__ == "__main__":
    main()
