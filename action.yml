name: codemod
description: Proves a migration off hashicorp/template against real state, or takes the provider out of state after the merge.

inputs:
  command:
    description: '`rehearse` on a pull request, `state` after the merge, or `status`.'
    required: true
  path:
    description: The folder that holds the stacks.
    default: .
  args:
    description: More options, separated by white space, such as `--stack prod`.
    default: ''

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: '3.12'
        update-environment: false

    - name: Install codemod
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        if [ ! -x "$RUNNER_TEMP/codemod/bin/codemod" ]; then
          "$PYTHON" -I -m venv "$RUNNER_TEMP/codemod"
          "$RUNNER_TEMP/codemod/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
        fi

    # Inputs reach the shell as variables, so that none is read as code.
    - name: Run codemod
      shell: bash
      env:
        COMMAND: ${{ inputs.command }}
        FOLDER: ${{ inputs.path }}
        ARGS: ${{ inputs.args }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
      run: |
        read -r -d '' -a words <<<"$ARGS" || true
        codemod=$RUNNER_TEMP/codemod/bin/codemod
        case $COMMAND in
          rehearse | status)
            "$codemod" "$COMMAND" --format markdown "${words[@]}" -- "$FOLDER" | tee -a "$GITHUB_STEP_SUMMARY" ;;
          state)
            # A resource is only forgotten once the default branch has lost its block.
            git remote set-head origin -- "$DEFAULT_BRANCH" || true
            [[ " ${words[*]} " == *" --stack"[\ =]* ]] || words+=(--all-stacks)
            "$codemod" state --apply "${words[@]}" -- "$FOLDER" ;;
          *)
            echo 'The input "command" must be rehearse, state or status.' >&2
            exit 2 ;;
        esac
