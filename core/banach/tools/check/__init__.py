"""`banach check`: property tests of stages, operators and sources.

A *law* is a property, such as linearity. A *subject* is what it is tested on, and a *case* is one
example. `runner` tests one spec or model, and `combinations` tests many random specs.
"""
