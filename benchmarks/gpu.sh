#!/usr/bin/env bash
# Usage: gpu.sh TREES
# Runs every GPU benchmark and test. TREES is a file of dependency trees in the deptree format.
set -euo pipefail
trees=$(realpath "${1:?give a file of trees in the deptree format}")
cd "$(dirname "$0")/.."

python -c 'import sys, torch; torch.cuda.is_available() or sys.exit("error: torch sees no CUDA device")'
for benchmark in kernel attention; do
  for batch_size in 32 256 1024; do
    echo "== $benchmark.py"
    python benchmarks/$benchmark.py "$trees" --graph-format deptree --device cuda --dtype float16 --batch-size $batch_size
  done
done
python -m pytest -m gpu -n 4
