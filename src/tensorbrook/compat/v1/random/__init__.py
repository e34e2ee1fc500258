"""tf.compat.v1.random."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.compat.v1.functions import multinomial as multinomial
    from tensorbrook._src.compat.v1.reordered import random_poisson as poisson
    from tensorbrook._src.ops.random.candidates import (
        all_candidate_sampler as all_candidate_sampler,
        fixed_unigram_candidate_sampler as fixed_unigram_candidate_sampler,
        log_uniform_candidate_sampler as log_uniform_candidate_sampler,
        uniform_candidate_sampler as uniform_candidate_sampler,
    )
    from tensorbrook._src.ops.random.choosing import (
        categorical as categorical,
        shuffle as shuffle,
        stateless_categorical as stateless_categorical,
    )
    from tensorbrook._src.ops.random.keys import Algorithm as Algorithm
    from tensorbrook._src.ops.random.parametric import (
        gamma as gamma,
        stateless_binomial as stateless_binomial,
        stateless_gamma as stateless_gamma,
        stateless_parameterized_truncated_normal as stateless_parameterized_truncated_normal,
        stateless_poisson as stateless_poisson,
    )
    from tensorbrook._src.ops.random.sampling import (
        fold_in as fold_in,
        normal as normal,
        split as split,
        stateless_normal as stateless_normal,
        stateless_truncated_normal as stateless_truncated_normal,
        stateless_uniform as stateless_uniform,
        truncated_normal as truncated_normal,
        uniform as uniform,
    )
    from tensorbrook._src.ops.random.streams import (
        get_seed as get_seed,
        set_seed as set_random_seed,
    )
    from tensorbrook._src.state.generator import (
        Generator as Generator,
        create_rng_state as create_rng_state,
        get_global_generator as get_global_generator,
        set_global_generator as set_global_generator,
    )
    from tensorbrook.compat.v1.random import experimental as experimental

__getattr__, __dir__ = _namespace.lazy(__name__)
