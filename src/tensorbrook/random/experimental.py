"""tf.random.experimental."""

from tensorbrook._src import namespace as _namespace
from tensorbrook._src.ops.random import sampling as _random_sampling
from tensorbrook._src.ops.random.choosing import stateless_shuffle as stateless_shuffle
from tensorbrook._src.ops.random.keys import Algorithm as Algorithm
from tensorbrook._src.state.generator import (
    Generator as Generator,
    create_rng_state as create_rng_state,
    get_global_generator as get_global_generator,
    set_global_generator as set_global_generator,
)

stateless_fold_in = _random_sampling.fold_in
stateless_split = _random_sampling.split

__getattr__, __dir__ = _namespace.lazy(__name__)
