# An experiment outside translation: does a better compression give a better classifier of digits?
evaluate: drm_core.studies.user_experiment.digits:evaluate
variants: {rank: [2, 3, 4, 6, 8, 12, 16, 24, 32]}
seeds: 3
intrinsic: error
extrinsic: accuracy
