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
          # IREE lacks some targets, as sm_90. A newer GPU runs an older one's PTX.
          target=$RECIPE_TARGET
          probe='func.func @f(%a: tensor<4xf32>) -> tensor<4xf32> {
            %b = arith.addf %a, %a : tensor<4xf32>
            return %b : tensor<4xf32> }'
          if [[ $target =~ ^sm_(8[1-9]|9[0-9]|1[0-9][0-9])[af]?$ ]] &&
            ! said=$(iree-compile - --iree-hal-target-device=cuda --iree-cuda-target="$target" \
              -o "${{ temp }}/probe.vmfb" 2>&1 <<< "$probe") && [[ $said == *"missing GPU target"* ]]; then
            target=sm_80
            echo "this IREE has no $RECIPE_TARGET, so the module is compiled for $target, which $RECIPE_TARGET runs too"
          fi
          flags=(--iree-hal-target-device=cuda --iree-cuda-target="$target") ;;
        *)
          # IREE 3.11 renamed the flag. A nightly's version number does not say which it has.
          [[ $(iree-compile --help) == *--iree-rocm-target=* ]] && backend=rocm || backend=hip
          flags=(--iree-hal-target-device=hip "--iree-$backend-target=$RECIPE_TARGET") ;;
      esac
      module=$RECIPE_OUT/$(basename -- "${RECIPE_SOURCE%.*}").$RECIPE_TARGET.vmfb
      claim=$(dirname "${{ temp }}")/$(basename "$module")
      if ! ln -s -- "$RECIPE_SOURCE" "$claim" 2>/dev/null && [[ $(readlink "$claim") != "$RECIPE_SOURCE" ]]; then
        echo "$RECIPE_SOURCE and $(readlink "$claim") would both be compiled to $module" >&2
        exit 1
      fi
      mkdir -p "$RECIPE_OUT"
      rm -f "$module"
      # The compiler writes the names of the files that it reads into the module, which must be the
      # same in every checkout.
      root=$(realpath --relative-to=. "$GITHUB_WORKSPACE")
      flags+=(${{ inputs.flags }})
      flags=("${flags[@]/#"$GITHUB_WORKSPACE/"/"$root/"}")
      flags=("${flags[@]//"=$GITHUB_WORKSPACE/"/"=$root/"}")
      name=${RECIPE_SOURCE/#"$GITHUB_WORKSPACE/"/"$root/"}
      [[ $name == "$RECIPE_SOURCE" ]] || name=${name#./}
      [[ $name != -* ]] || name=./$name
      iree-compile "$name" "${flags[@]}" -o "$module"
      echo "$module has $(stat --format=%s "$module") bytes"
    metrics:
      time: {from: time, max: "${{ inputs.max-seconds }}"}
      size: {from: output, regex: 'vmfb has (\d+) bytes$', unit: bytes, max: "${{ inputs.max-bytes }}"}
