# Add this to the server's repos.yaml, put codemod on its PATH, and give the migration's projects `workflow: codemod`.
# First save what `codemod stacks` prints as .codemod.toml: this workflow has none of their backend and var files.
# It has no `init` step, since `init` needs the provider until state is clean.
workflows:
  codemod:
    plan:
      steps:
        - run: codemod rehearse --stack "${PROJECT_NAME:-*}@$WORKSPACE" && touch "$PLANFILE"
    apply:
      steps:
        - run: codemod state --apply --stack "${PROJECT_NAME:-*}@$WORKSPACE" && rm "$PLANFILE"
