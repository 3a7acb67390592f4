import pytest

from gluonlike import registry
from gluonlike.errors import ArgumentError


class Shape:
    pass


register = registry.get_register_func(Shape, "shape")
create = registry.get_create_func(Shape, "shape")


@register
@registry.get_alias_func(Shape, "shape")("box")
class Square(Shape):
    def __init__(self, side):
        self.side = side


def test_every_description_builds_the_class():
    built = [
        create("SQUARE", 2),
        create(shape="box", side=2),
        create({"shape": "box", "side": 2}),
        create('["box", {"side": 2}]'),
        create('{"shape": "box", "side": 2}'),
        create(Square(2)),
    ]
    assert [(type(each), each.side) for each in built] == [(Square, 2)] * 6
    assert registry.get_registry(Shape) == {"box": Square, "square": Square}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: create("circle"), "Unknown shape 'circle'. Choose from box, square"),
        (lambda: create(3), "got 3"),
        (lambda: create('["box"'), "not valid JSON"),
        (lambda: create('["box"]'), "name, keywords"),
        (lambda: create(Square(1), side=2), "already built"),
        (lambda: register(int), "subclass of Shape"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ArgumentError, match=message):
        call()
