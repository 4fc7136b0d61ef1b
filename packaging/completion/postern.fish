# Completion of postern(1) for fish.

function __postern_look_up
    switch $argv[1]
        # TABLE
        case '*'
            return 1
    end
end

function __postern_complete
    set -l command postern
    set -l flag
    set -l current (commandline --current-token --cut-at-cursor)
    for word in (commandline --current-process --tokenize --cut-at-cursor)[2..]
        if test -n "$flag"
            set flag
        else if string match --quiet -- '-*' $word
            __postern_look_up "$command $word" >/dev/null; and set flag $word
        else if __postern_look_up "$command $word flags" >/dev/null
            set command "$command $word"
        end
    end

    set -l offered
    if test -n "$flag"
        set offered (__postern_look_up "$command $flag")
    else if string match --quiet -- '-*' "$current"
        set offered (__postern_look_up "$command flags")
    else
        set offered (__postern_look_up "$command commands"
            or __postern_look_up "$command arguments"
            or __postern_look_up "$command flags")
    end

    if test "$offered[1]" = '<files>'
        __fish_complete_path "$current"
    else
        string match --entire --regex -- . $offered
    end
end

complete --command postern --no-files --arguments '(__postern_complete)'
