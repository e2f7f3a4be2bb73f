# Stands in for GitHub's runner: it comes online, runs one job, and exits 0 whatever happens, as the real one does.
url=`echo "$ACTIONS_RUNNER_INPUT_JITCONFIG" | busybox base64 -d`
ask() { busybox wget -q -Y off -O - "$url/$1" 2>/dev/null; }
trap 'exit 0' TERM

script=
while [ -z "$script" ]; do
    script=`ask job` || { echo "The runner is not registered"; exit 0; }
done

sh -ec "$script" &
job=$!
{
    while state=`ask state` && [ "$state" = in_progress ]; do :; done
    [ "$state" = cancelled ] && kill "$job"
} >/dev/null 2>&1 &
wait "$job"
ask "done/$?"
exit 0
