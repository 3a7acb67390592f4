"""What old MXNet programs need beyond Gluon: the `mxnet` alias, Module, iterators and test helpers."""
