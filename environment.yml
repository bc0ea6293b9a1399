# `make env` builds this without conda. pyproject.toml lists the libraries.
name: drm
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - pip
  # Stanza needs PyTorch. PyPI's build for Linux includes CUDA, and conda-forge's default MKL.
  - pytorch * cpu_generic*
  - pip:
      - -e .[neural,segment,test]
