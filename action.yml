name: Guardian
description: Find what a change would break in AWS, and say so on the pull request
inputs:
  path:
    description: Plans, a folder of plans, a template or a cdk.out. One to a line, and * is any text
    required: true
  name:
    description: Keeps this check's comment apart from those of other checks
    default: ""
  options:
    description: More options of `guardian check`, such as `--offline` or `--stack orders`
    default: ""
  working-directory:
    description: Where the check runs
    default: .
  token:
    description: Writes the comment. If it is empty or read-only, there is none
    default: ${{ github.token }}
runs:
  using: composite
  steps:
    - name: Install Guardian
      shell: bash
      # -I keeps a venv.py or a pip.py of the checked repository from being run.
      run: |
        python3 -I -m venv "$RUNNER_TEMP/guardian"
        "$RUNNER_TEMP/guardian/bin/python" -I -m pip install --quiet --disable-pip-version-check \
          --constraint "$GITHUB_ACTION_PATH/requirements.txt" "${GITHUB_ACTION_PATH}[sam]"
    - name: Check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_PATH: ${{ inputs.path }}
        INPUT_NAME: ${{ inputs.name }}
        INPUT_OPTIONS: ${{ inputs.options }}
        INPUT_TOKEN: ${{ inputs.token }}
      run: |
        "$RUNNER_TEMP/guardian/bin/python" "$GITHUB_ACTION_PATH/action/check.py"
