from .calculus import (
    derivative as derivative,
    expanded as expanded,
    linear_parts as linear_parts,
    order as order,
    solved_for as solved_for,
)
from .system import REST as REST, Condition as Condition, Equation as Equation, Physics as Physics
from .terms import (
    Call as Call,
    Coordinate as Coordinate,
    Derivative as Derivative,
    Input as Input,
    Normal as Normal,
    Number as Number,
    Output as Output,
    Power as Power,
    Product as Product,
    Sum as Sum,
    Term as Term,
    add as add,
    evaluate as evaluate,
    has_output as has_output,
    multiply as multiply,
    subtract as subtract,
    summands as summands,
    walk as walk,
)
