"""Feature templates: the positions in a configuration that a scorer looks at.

A position is a slot of the stack or buffer, then a path of children: lc0 is the leftmost child left
of its head, lc1 the next, and rc0 and rc1 mirror them. Yu & Vu count from 1, so their s1.lc1 is s0.lc0.
"""

# Table 5 of Yu & Vu.
YU_VU = tuple(
    """
    s0 s1 s2 s3 b0 b1 b2 b3
    s0.lc0 s0.lc1 s0.rc0 s0.rc1
    s1.lc0 s1.lc1 s1.rc0 s1.rc1
    s2.lc0 s2.lc1 s2.rc0 s2.rc1
    s0.lc0.lc0 s0.lc0.rc0 s0.rc0.lc0 s0.rc0.rc0
    """.split()
)

# Enough where each word's vector has seen the whole sentence.
MINIMAL = ("s0", "s1", "s2", "b0")
