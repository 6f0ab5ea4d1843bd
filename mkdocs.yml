site_name: semifit
docs_dir: build/pages
site_dir: build/site
theme: readthedocs
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: { warnings: false }
            show_root_heading: true
            show_source: false
            inherited_members: true
            filters: ["!^_"]
nav:
  - README.md
  - Manual:
      - docs/choosing.md
      - docs/testing.md
      - docs/hypotheses.md
      - docs/fitting.md
      - docs/smoothing.md
      - docs/splitting.md
      - docs/formulas.md
      - docs/other-libraries.md
      - docs/r.md
      - docs/cluster.md
  - Vignettes:
      - vignettes/wage.md
      - vignettes/from_r.md
      - vignettes/why_debias.md
      - vignettes/additive_models.md
      - vignettes/prostate_and_actg.md
      - vignettes/why_many_splits.md
      - vignettes/clusters.md
      - vignettes/outrigger.md
  - Reference:
      - docs/api.md
      - docs/methods.md
      - docs/benchmarks.md
      - docs/architecture.md
      - data/README.md
      - CHANGELOG.md
