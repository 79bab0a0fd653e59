"""Label files and augmentation."""
