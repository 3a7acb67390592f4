import logging

import pytest

import gluonlike as mx


def test_a_bulk_restores_the_size_before_it():
    before = mx.engine.set_bulk_size(3)
    with mx.engine.bulk(10):
        assert mx.engine.set_bulk_size(11) == 10
    assert mx.engine.set_bulk_size(before) == 3


def test_numpy_mode_can_be_switched_through_util():
    assert mx.util.set_np_shape(True) is False
    assert (mx.util.use_np_array(mx.is_np_array)(), mx.is_np_array(), mx.is_np_shape()) == (True, False, True)
    mx.util.reset_np()
    assert (mx.util.use_np_shape(mx.is_np_shape)(), mx.is_np_shape()) == (True, False)


@pytest.mark.parametrize(("module", "expected"), [("mxnet.numpy", "mxnet.numpy"), (None, __name__)])
def test_set_module_relabels_the_definition_itself(module, expected):
    def function(): ...

    class Class: ...

    for definition in function, Class:
        assert mx.util.set_module(module)(definition) is definition
        assert definition.__module__ == expected


def test_features_tell_whether_there_is_a_gpu():
    features = mx.runtime.Features()
    assert features.is_enabled("cuda") == bool(mx.context.num_gpus())
    assert (len(features), repr(features["MKLDNN"])) == (32, "✖ MKLDNN")
    with pytest.raises(RuntimeError, match="no feature 'warp'"):
        features.is_enabled("warp")


def test_a_logger_is_set_up_once(tmp_path):
    for _ in range(2):
        logger = mx.log.get_logger("small_modules", tmp_path / "log", level=logging.INFO)
    logger.info("hello")
    logger.handlers.pop().close()
    (line,) = (tmp_path / "log").read_text().splitlines()
    assert (line[0], line[-7:]) == ("I", "] hello")


def test_the_data_folder_follows_mxnet_home(monkeypatch):
    monkeypatch.setenv("MXNET_HOME", "elsewhere")
    assert mx.base.data_dir() == "elsewhere"
