"""Kinked data, walls and long times, for a Hamiltonian that is convex or concave in p.

For a convex H, a step of the solution is linear in the (min, +) sense:

    u(x, t + τ) = min over paths that end at x of [u(start, t) + action].

Each characteristic that is followed back from x is such a path, so a fan of them is searched for
the cheapest. That reads only values of u, so kinks do no harm. All of it runs in NumPy, with
nothing to compile.
"""
