"""Third-party libraries run here unmodified, with `mxnet` standing for gluonlike."""

import os
import socket

import pytest

from gluonlike.compat.alias import alias_mxnet


def refuse_lookup(host, *_, **__):
    raise OSError(f"The downstream tests download nothing, but something asked for {host}.")


def pytest_configure():
    # These libraries download by themselves, some while they are imported.
    socket.getaddrinfo = socket.gethostbyname = socket.create_connection = refuse_lookup
    os.environ["GLUONLIKE_OFFLINE"] = "1"
    alias_mxnet()


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    monkeypatch.setenv("MXNET_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
