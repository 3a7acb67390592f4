"""Datasets of images and their labels."""

from gluonlike.data.vision.datasets.local import ImageFolderDataset, ImageRecordDataset
from gluonlike.data.vision.datasets.published import CIFAR10, CIFAR100, MNIST, FashionMNIST

__all__ = ["CIFAR10", "CIFAR100", "MNIST", "FashionMNIST", "ImageFolderDataset", "ImageRecordDataset"]
