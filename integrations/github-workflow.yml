# Copy to .github/workflows/codemod.yml, and delete it once `codemod status` exits 0.
name: codemod
on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  codemod:
    runs-on: ubuntu-latest
    concurrency: codemod-${{ github.ref }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: hashicorp/setup-terraform@v3
      # Log in to your backend and your cloud here, as the job that plans does.
      - uses: your-org/tf-template-codemod@main # where you keep this project
        with:
          command: ${{ github.event_name == 'pull_request' && 'rehearse' || 'state' }}
