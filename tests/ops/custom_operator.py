"""The custom operator of the table, written once for both libraries."""


def register_softplus(mx):
    """It keeps a value on `self` for backward, and has an option, a weight and a counter of its calls."""

    class Softplus(mx.operator.CustomOp):
        def __init__(self, gain):
            self.gain = gain

        def forward(self, is_train, req, in_data, out_data, aux):
            self.inner = in_data[0] * in_data[1]
            self.assign(out_data[0], req[0], self.gain * mx.nd.log1p(mx.nd.exp(self.inner)))
            self.assign(out_data[1], req[1], self.inner.sum(axis=1))
            aux[0][:] += 1 + is_train

        def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
            slope = out_grad[0] * self.gain * mx.nd.sigmoid(self.inner) + out_grad[1].reshape((-1, 1))
            self.assign(in_grad[0], req[0], slope * in_data[1])
            self.assign(in_grad[1], req[1], (slope * in_data[0]).sum(axis=0))

    @mx.operator.register("softplus")
    class Description(mx.operator.CustomOpProp):
        def __init__(self, gain="1"):
            super().__init__()
            self.gain = float(gain)

        def list_arguments(self):
            return ["data", "weight"]

        def list_outputs(self):
            return ["output", "sums"]

        def list_auxiliary_states(self):
            return ["calls"]

        def infer_shape(self, in_shape):
            rows, columns = in_shape[0]
            return [in_shape[0], [columns]], [in_shape[0], [rows]], [[1]]

        def create_operator(self, ctx, in_shapes, in_dtypes):
            return Softplus(self.gain)
