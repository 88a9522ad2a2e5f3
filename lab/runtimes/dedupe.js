// Computes in one function for a third of a second.
function dedupe(items) {
  const kept = [];
  for (const item of items) {
    let found = false;
    for (let i = 0; i < kept.length; i++) found ||= kept[i] === item;
    if (!found) kept.push(item);
  }
  return kept;
}

const items = Array.from({ length: 3000 }, (_, i) => i);
for (const start = process.cpuUsage(); process.cpuUsage(start).user < 330000; ) dedupe(items);
