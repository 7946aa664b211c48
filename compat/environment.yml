# The reference library, the programs that run on ruv unchanged, and what drives the checks.
channels:
  - conda-forge
dependencies:
  - libuv=1.52.1
  - nodejs=26
  - cmake=4
  - nvim=0.12
  - python=3.12
  - uvloop=0.22
  - pytest=9
  - pyelftools=0.32
