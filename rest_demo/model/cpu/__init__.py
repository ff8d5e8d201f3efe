"""Our own CPU kernels. They are written in Python, and LLVM compiles them at start-up.

Every row of a pass is summed in one fixed order, however many rows there are. So a token gets
the same logits, bit for bit, in a tree as in plain decoding.
"""
