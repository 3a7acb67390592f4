"""`foreach`, `while_loop` and `cond`.

`functions` is what users call. On symbols it cuts their Python into graphs (`closure`), which the
`operators` hold. Once types are known, those make the graphs `pure` and expand: `foreach` into its
steps, the others into the primitives of `branching` and `looping`, which run compiled graphs.
"""
