"""The one reader: from whatever a user gives to its pictures, as the source holds them."""
