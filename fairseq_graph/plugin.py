"""Importing this registers the tasks, models and criterions with fairseq, and applies the patches."""

# First, because it loads fairseq with care.
from fairseq_graph import compat

# isort: split
import fairseq_graph.criterions.copy_cross_entropy
import fairseq_graph.criterions.role_cross_entropy
import fairseq_graph.models.gcn
import fairseq_graph.models.graph_t5
import fairseq_graph.models.graph_transformer
import fairseq_graph.models.latent_graph
import fairseq_graph.models.lisa
import fairseq_graph.models.predicate_labeller
import fairseq_graph.optimizer
import fairseq_graph.tasks.graph2seq
import fairseq_graph.tasks.graph_srl  # noqa: F401
from fairseq_graph.tasks import preprocess

__all__: list[str] = []

compat.allow_checkpoint_types()
compat.avoid_cudnn_attention()
compat.complete_help()
compat.quieten_warnings()
compat.repair_broadcast()
compat.repair_checkpoint_copy()
compat.repair_gradient_norm()
compat.repair_valid_paths()
compat.report_user_errors()
compat.extend_preprocess(preprocess.add_arguments, preprocess.dispatch)
