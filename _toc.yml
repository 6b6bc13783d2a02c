format: jb-book
root: book/index
parts:
  - caption: Start here
    chapters:
      - file: book/brief
  - caption: "Part I: Paper 1's model"
    numbered: 1
    chapters:
      - file: book/one-plane-to-two
      - file: book/lstwsvm
      - file: book/margins
      - file: book/lslmtsvm
      - file: book/kernels
      - file: book/margin-terms
  - caption: "Part II: Its relatives, and Paper 2"
    numbered: 1
    chapters:
      - file: book/gepsvm
      - file: book/twsvm
      - file: book/tldm
      - file: book/eslstwsvm
      - file: book/many-classes
      - file: book/family-map
  - caption: "Part III: Do they work?"
    numbered: 1
    chapters:
      - file: book/comparing
      - file: book/choosing-parameters
      - file: book/paper-1
      - file: book/paper-2
      - file: book/two-planes-win
  - caption: "Part IV: Beyond the papers"
    numbered: 1
    chapters:
      - file: book/losses
      - file: book/bounded-losses
      - file: book/row-weights
      - file: book/unlabelled
      - file: book/regression
      - file: book/leave-one-out
      - file: book/additive-moments
      - file: book/own-variant
  - caption: "Part V: User guide"
    numbered: 1
    chapters:
      - file: book/guide/own-data
      - file: book/guide/automatic-tuning
      - file: book/guide/scaling-up
  - caption: Appendices
    chapters:
      - file: book/appendix/notation
      - file: book/appendix/matrix-calculus
      - file: book/appendix/errata
      - file: book/appendix/glossary
      - file: book/appendix/course-plan
      - file: book/appendix/data
      - file: book/appendix/limits
      - file: book/appendix/benchmarks
      - file: book/appendix/bibliography
  - caption: API reference
    chapters:
      - file: book/api/models
      - file: book/api/shared
      - file: book/api/selection
      - file: book/api/planes
      - file: book/api/datasets
      - file: book/api/experiments
      - file: book/api/plotting
      - file: book/api/symbolic
