from gluonlike import nd, nn


class Scale(nn.Block):
    def __init__(self, factor, table, **kwargs):
        super().__init__(**kwargs)
        self.factor, self.table = factor, table


def test_a_model_shows_its_layers_and_their_plain_settings():
    net = nn.Sequential()
    net.add(nn.Dense(3, in_units=2), nn.GELU(), nn.ELU(0.5), Scale((2, 3), nd.ones(9)))
    assert repr(net).splitlines() == [
        "Sequential(",
        "  (0): Dense(2 -> 3, linear)",
        "  (1): GELU()",
        "  (2): ELU(alpha=0.5)",
        "  (3): Scale(factor=(2, 3))",
        ")",
    ]
