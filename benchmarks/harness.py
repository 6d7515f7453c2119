"""What the benchmarks share: fairseq's own preprocessing and trainer inside this process, and the meters."""

import argparse
import logging
import shlex
import time
import warnings
from itertools import accumulate

import numpy as np
import torch
from fairseq import options, tasks
from fairseq.dataclass.utils import convert_namespace_to_omegaconf
from fairseq.trainer import Trainer
from fairseq_cli import preprocess as preprocess_command

from fairseq_graph.tasks.preprocess import dispatch

GRAPH_MODEL = shlex.split("--task graph2seq --criterion copy_cross_entropy")
_TRAINING = shlex.split(
    "--cpu --distributed-world-size 1 --num-workers 0 --optimizer adam --adam-eps 1e-6 --weight-decay 1e-4"
    " --clip-norm 1 --lr 7e-4 --lr-scheduler inverse_sqrt --warmup-updates 4000 --required-batch-size-multiple 1"
)


def argument_parser(description):
    """Return a parser, and set this process to one thread, with neither log nor warnings."""
    torch.set_num_threads(1)
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore", UserWarning)
    return argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)


def preprocess(*flags):
    """Do what `fairseq-preprocess` does with these flags."""
    args = options.get_preprocessing_parser().parse_args(list(map(str, flags)))
    dispatch(args, vars(preprocess_command).get("_stock_main", preprocess_command.main))


def preprocess_trees(trees, destination, *flags):
    """Binarize a deptree file as the split `train`, with the paper's vocabulary thresholds."""
    fixed = shlex.split("--task graph2seq --graph-format deptree --thresholdsrc 5 --thresholdtgt 5")
    preprocess(*fixed, "--trainpref", trees, "--destdir", destination, *flags)


def start_training(data, *flags):
    """Do what `fairseq-train` does before its first update, and return the trainer and the epoch iterator."""
    args = options.parse_args_and_arch(options.get_training_parser(), [str(data), *_TRAINING, *map(str, flags)])
    config = convert_namespace_to_omegaconf(args)
    torch.manual_seed(config.common.seed)
    task = tasks.setup_task(config.task)
    trainer = Trainer(config, task, task.build_model(config.model), task.build_criterion(config.criterion))
    epochs = trainer.get_train_iterator(epoch=1)
    trainer.begin_epoch(1)
    return trainer, epochs


def spread(batches, count):
    """Return the batches at evenly spaced quantiles of a list that is sorted by size."""
    return [batches[int(place)] for place in (np.arange(count) + 0.5) / count * len(batches)]


def cpu_seconds(work, *arguments):
    """Return the user and system time of a call. Unlike wall time, it leaves out what other jobs take."""
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def peak_tensor_bytes(work, *arguments):
    """Return the peak size of the CPU tensors that a call allocates."""
    with torch.autograd.profiler.profile(profile_memory=True) as profile:
        work(*arguments)
    events = [event for event in profile.kineto_results.events() if event.name() == "[memory]"]
    return max(accumulate(event.nbytes() for event in sorted(events, key=lambda event: event.start_ns())))
