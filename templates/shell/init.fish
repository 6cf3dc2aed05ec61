# fish reads this after the user's configuration. It undoes what that did to the cell's folder and
# variables, and labels the prompt.

# A universal variable can only be erased for all of the user's shells, and only an exported value
# hides it. This prints a value that has the effect of none.
function _ci_driver_neutral_value --argument-names name
    if contains $name HIP_VISIBLE_DEVICES CUDA_VISIBLE_DEVICES GPU_DEVICE_ORDINAL
        # These index the GPUs that ROCr shows.
        set --local gpus (string split --no-empty , -- "$CI_DRIVER_RC_SAVED_ROCR_VISIBLE_DEVICES")
        seq 0 (math (count $gpus) - 1) | string join ,
    end
end

function _ci_driver_restore
    test "$PWD" = "$CI_DRIVER_RC_DIR"; or builtin cd $CI_DRIVER_RC_DIR

    for name in (string split ' ' -- $CI_DRIVER_RC_NAMES)
        set --local saved CI_DRIVER_RC_SAVED_$name
        if set --query $saved
            set --global --export $name $$saved
        else if set --query --universal --export $name
            set --global --export $name (_ci_driver_neutral_value $name)
        else
            set --erase --global $name
        end
    end

    # The cell's PATH comes first, and the folders that the configuration has added follow it.
    set --local folders $CI_DRIVER_RC_SAVED_PATH
    for folder in $PATH
        contains -- $folder $folders; or set --append folders $folder
    end
    set --global --export PATH $folders
end

_ci_driver_restore
functions --erase _ci_driver_restore _ci_driver_neutral_value

if status is-interactive
    set --global _ci_driver_label "($CI_DRIVER_RC_LABEL) "
    functions --copy fish_prompt _ci_driver_users_prompt
    function fish_prompt
        # The user's prompt runs first, so that it sees the last command's status.
        printf '%s%s' $_ci_driver_label (_ci_driver_users_prompt | string collect --no-trim-newlines)
    end
end

set --erase --global (set --names | string match 'CI_DRIVER_RC_*')
