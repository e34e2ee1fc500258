"""tf.compat.v1."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.compat.placeholders import (
        placeholder as placeholder,
        sparse_placeholder as sparse_placeholder,
    )
    from tensorbrook._src.core.graph_collections import GraphKeys as GraphKeys
    from tensorbrook._src.formats.graphs.defaults import (
        add_to_collection as add_to_collection,
        add_to_collections as add_to_collections,
        disable_eager_execution as disable_eager_execution,
        disable_eager_execution as disable_v2_behavior,
        enable_eager_execution as enable_eager_execution,
        enable_eager_execution as enable_v2_behavior,
        get_collection as get_collection,
        get_collection_ref as get_collection_ref,
        get_default_graph as get_default_graph,
        get_default_session as get_default_session,
        reset_default_graph as reset_default_graph,
    )
    from tensorbrook._src.formats.graphs.messages import (
        AttrValue as AttrValue,
        ConfigProto as ConfigProto,
        GPUOptions as GPUOptions,
        GraphDef as GraphDef,
        GraphOptions as GraphOptions,
        MetaGraphDef as MetaGraphDef,
        NameAttrList as NameAttrList,
        NodeDef as NodeDef,
        OptimizerOptions as OptimizerOptions,
        RunMetadata as RunMetadata,
        RunOptions as RunOptions,
        TensorInfo as TensorInfo,
    )
    from tensorbrook._src.formats.graphs.session import (
        InteractiveSession as InteractiveSession,
        Session as Session,
        SparseTensorValue as SparseTensorValue,
    )
    from tensorbrook._src.ops.random.streams import set_seed as set_random_seed
    from tensorbrook._src.state.variable import Variable as Variable
    from tensorbrook.compat.v1 import (
        nn as nn,
        random as random,
        saved_model as saved_model,
        train as train,
    )

__getattr__, __dir__ = _namespace.lazy(__name__)
