from gluonlike import nn


class Hybridized(nn.HybridBlock):
    """A hybridized block around `function(F, cell, *arguments)`. The cell itself stays eager."""

    def __init__(self, cell, function):
        super().__init__()
        self.hybridize()
        self.cell, self._function = cell, function

    def hybrid_forward(self, F, *arguments):
        return self._function(F, self.cell, *arguments)
