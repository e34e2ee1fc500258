"""tf.random.experimental."""

from tensorbrook._src import namespace as _namespace
from tensorbrook._src.ops.random import sampling as _random_sampling
from tensorbrook._src.ops.random.keys import Algorithm as Algorithm

stateless_fold_in = _random_sampling.fold_in
stateless_split = _random_sampling.split

__getattr__, __dir__ = _namespace.lazy(__name__)
