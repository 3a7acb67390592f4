"""The folder that goes on the module search path. It must hold nothing but `mxnet`."""
