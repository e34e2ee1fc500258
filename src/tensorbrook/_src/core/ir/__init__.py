"""The primitive IR: what ops lower to, and all that back ends see.

Every shape is concrete. Every primitive is total: none can fail or touch memory out of bounds.
"""

from tensorbrook._src.core.ir.combining import (
    Convolution as Convolution,
    arg_reduce as arg_reduce,
    convolve as convolve,
    convolve_to_filters as convolve_to_filters,
    convolve_to_image as convolve_to_image,
    dot as dot,
    identity_of as identity_of,
    overlap_add as overlap_add,
    reduce as reduce,
    scatter as scatter,
)
from tensorbrook._src.core.ir.control import (
    Failure as Failure,
    Program as Program,
    branch as branch,
    check as check,
    check_range as check_range,
    loop as loop,
    possible_failures as possible_failures,
    read as read,
    repeat as repeat,
    write as write,
)
from tensorbrook._src.core.ir.elementwise import (
    apply as apply,
    bitcast as bitcast,
    cast as cast,
    equal as equal,
    exp as exp,
    log as log,
    maximum as maximum,
    minimum as minimum,
    not_equal as not_equal,
    scalar as scalar,
    sqrt as sqrt,
    where as where,
    widen as widen,
)
from tensorbrook._src.core.ir.nodes import (
    Builder as Builder,
    NotStatic as NotStatic,
    Region as Region,
    Unsupported as Unsupported,
    Value as Value,
    active_builder as active_builder,
    constant as constant,
    reachable as reachable,
    require_dtype as require_dtype,
)
from tensorbrook._src.core.ir.views import (
    broadcast as broadcast,
    concat as concat,
    full as full,
    gather as gather,
    iota as iota,
    move_axis as move_axis,
    pad as pad,
    reshape as reshape,
    slice_ as slice_,
    slice_axis as slice_axis,
    transpose as transpose,
    uninitialized as uninitialized,
    windows as windows,
)
