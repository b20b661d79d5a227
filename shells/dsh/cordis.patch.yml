- insert:
    - id: ctxfold
      name: dsh-ctxfold
