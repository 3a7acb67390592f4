"""Graph-to-graph optimizations. Each keeps the graph's inputs, and the order and meaning of its outputs.

None has to remove dead code: a `Graph` holds only the nodes that its outputs need.
"""
