name: wheelforge
description: Install wheelforge, keep what it compiles between runs, and run one of its commands.

inputs:
  args:
    description: >-
      The command, such as `build tflite --arch aarch64`. Quotes group words; nothing is expanded.
      Leave it out to only put wheelforge on the PATH.
    default: ""
  cache:
    description: The name of the kept cache, with no comma. Give each job of a matrix its own, or "" for none.
    default: build

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v7
      with:
        python-version: "3.15"
        update-environment: false
    - name: Install wheelforge
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      # From the action's own checkout, so the action's version is wheelforge's.
      run: |
        home="$RUNNER_TEMP/wheelforge"
        if [ ! -e "$home/bin/wheelforge" ]; then
          "$PYTHON" -m venv "$home/venv"
          "$home/venv/bin/pip" install --quiet "$GITHUB_ACTION_PATH/../../.."
          mkdir -p "$home/bin"
          ln -s "$home/venv/bin/wheelforge" "$home/bin/"
        fi
        echo "$home/bin" >> "$GITHUB_PATH"
        echo "WHEELFORGE_CACHE=$home/cache" >> "$GITHUB_ENV"
    - name: Keep what is compiled
      if: inputs.cache != ''
      uses: actions/cache@v6
      with:
        # Tools and sources are left out: they fetch quickly, and three jobs' worth would fill the quota.
        path: |
          ${{ runner.temp }}/wheelforge/cache/wheelforge-v1/ccache
          ${{ runner.temp }}/wheelforge/cache/wheelforge-v1/store/*
          !${{ runner.temp }}/wheelforge/cache/wheelforge-v1/store/download-*
          !${{ runner.temp }}/wheelforge/cache/wheelforge-v1/store/tree-*
          !${{ runner.temp }}/wheelforge/cache/wheelforge-v1/store/source-*
        key: wheelforge/${{ runner.arch }}/${{ inputs.cache }}/${{ github.sha }}
        restore-keys: wheelforge/${{ runner.arch }}/${{ inputs.cache }}/
    - name: Run wheelforge
      if: inputs.args != ''
      shell: bash
      env:
        ARGS: ${{ inputs.args }}
      run: |
        xargs wheelforge <<< "$ARGS"
        wheelforge cache prune --days 14  # or the kept cache would grow with every change
