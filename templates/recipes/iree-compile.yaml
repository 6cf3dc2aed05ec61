# Writes OUT/NAME.TARGET.vmfb for each source NAME.mlir and each target.
inputs:
  sources:
  targets: ["${{ platform.gpu || 'host' }}"]
  flags: []
  out: build/iree
  max-seconds: ""
  max-bytes: ""
stages:
  - each:
      source: ${{ inputs.sources }}
      target: ${{ inputs.targets }}
    env:
      RECIPE_SOURCE: ${{ each.source }}
      RECIPE_TARGET: ${{ each.target }}
      RECIPE_OUT: ${{ inputs.out }}
    run: |
      case $RECIPE_TARGET in
        host | cpu)
          # Generic, because the module may be run on another machine than this one.
          flags=(--iree-hal-target-device=local --iree-hal-local-target-device-backends=llvm-cpu
                 --iree-llvmcpu-target-cpu=generic) ;;
        sm_*)
          flags=(--iree-hal-target-device=cuda --iree-cuda-target="$RECIPE_TARGET") ;;
        *)
          # IREE 3.11 renamed the flag. A nightly's version number does not say which it has.
          [[ $(iree-compile --help) == *--iree-rocm-target=* ]] && name=rocm || name=hip
          flags=(--iree-hal-target-device=hip "--iree-$name-target=$RECIPE_TARGET") ;;
      esac
      module=$RECIPE_OUT/$(basename "${RECIPE_SOURCE%.*}").$RECIPE_TARGET.vmfb
      claim=$(dirname "${{ temp }}")/$(basename "$module")
      if ! ln -s "$RECIPE_SOURCE" "$claim" 2>/dev/null && [[ $(readlink "$claim") != "$RECIPE_SOURCE" ]]; then
        echo "$RECIPE_SOURCE and $(readlink "$claim") would both be compiled to $module" >&2
        exit 1
      fi
      mkdir -p "$RECIPE_OUT"
      rm -f "$module"
      iree-compile "$RECIPE_SOURCE" "${flags[@]}" ${{ inputs.flags }} -o "$module"
      echo "$module has $(stat --format=%s "$module") bytes"
    metrics:
      time: {from: time, max: "${{ inputs.max-seconds }}"}
      size: {from: output, regex: 'vmfb has (\d+) bytes$', unit: bytes, max: "${{ inputs.max-bytes }}"}
