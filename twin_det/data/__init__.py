"""Datasets and the training batches made from them. Importing this registers the public datasets."""

from .datasets import load_dataset, register_datasets
from .loader import build_train_loader

__all__ = ["build_train_loader", "load_dataset"]

register_datasets()
