"""The names of `mxnet.log`."""

import logging
from logging import CRITICAL, DEBUG, ERROR, INFO, NOTSET, WARNING

__all__ = ["CRITICAL", "DEBUG", "ERROR", "INFO", "NOTSET", "WARNING", "getLogger", "get_logger"]

_FORMAT = logging.Formatter(
    "%(levelname).1s%(asctime)s %(process)d %(pathname)s:%(funcName)s:%(lineno)d] %(message)s",
    "%m%d %H:%M:%S",
)


def get_logger(
    name: str | None = None, filename: str | None = None, filemode: str | None = None, level: int = WARNING
) -> logging.Logger:
    """A logger that writes to `filename` or to standard error. Only the first call for a name sets it up."""
    logger = logging.getLogger(name)
    if name is not None and not any(handler.formatter is _FORMAT for handler in logger.handlers):
        handler = logging.FileHandler(filename, filemode or "a") if filename else logging.StreamHandler()
        handler.setFormatter(_FORMAT)
        logger.addHandler(handler)
        logger.setLevel(level)
    return logger


getLogger = get_logger
