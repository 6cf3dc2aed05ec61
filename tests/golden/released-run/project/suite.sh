# Prints a JUnit report, in which the test `bad` fails. Notes what it ran in ../ran.
echo '<testsuite>'
status=0
for name in good bad; do
  [ -z "$CI_DRIVER_TESTS" ] || grep -qx "$name" "$CI_DRIVER_TESTS" || continue
  echo "$1:$name" >>../ran
  if [ "$name" = bad ]; then
    echo '<testcase name="bad"><failure/></testcase>'
    status=1
  else
    echo '<testcase name="good"/>'
  fi
done
echo '</testsuite>'
exit $status
