// Prints the order of callbacks. With no argument, lists the cases.
//
// No order here rests on a race: whatever is to be ready by the next turn is made so by blocking,
// and only one descriptor is ready at a time.
'use strict';

const { spawn } = require('node:child_process');
const fs = require('node:fs');
const net = require('node:net');

const events = [];
const note = (event) => events.push(event);
const block = (milliseconds) => {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, milliseconds);
};

// Queues one callback of each kind, each of which does the same until `depth` runs out.
function fanOut(label, depth = 2) {
  note(label);
  if (depth === 0) return;
  const child = (kind) => () => fanOut(`${label} > ${kind}`, depth - 1);
  setTimeout(child('timeout'), 1);
  setImmediate(child('immediate'));
  Promise.resolve().then(child('promise'));
  process.nextTick(child('tick'));
  block(3);
}

// Calls `ready` with both ends of a connection, once all is quiet.
function connected(ready) {
  const server = net.createServer((accepted) => {
    server.close();
    setTimeout(ready, 5, client, accepted);
  });
  server.listen({ path: 'socket' });
  const client = net.connect({ path: 'socket' });
}

const cases = {
  from_main: () => fanOut('main'),
  from_timeout: () => setTimeout(fanOut, 1, 'timeout'),
  from_immediate: () => setImmediate(fanOut, 'immediate'),
  from_file_callback: () => fs.readFile(__filename, () => fanOut('read')),

  from_child_exit() {
    spawn('true', { stdio: 'ignore' }).on('exit', () => fanOut('exit'));
  },

  from_close_event() {
    connected((client, accepted) => {
      client.on('close', () => fanOut('close')).destroy();
      accepted.destroy();
    });
  },

  // A request that could finish at once still reports after this turn's immediates and timers.
  chained_file_requests() {
    const file = fs.openSync(__filename);
    const step = (index) => {
      fanOut(`read ${index}`, 1);
      if (index < 20) fs.read(file, Buffer.alloc(16), 0, 16, 0, () => step(index + 1));
    };
    fs.fstat(file, () => step(0));
  },

  write_data_end_and_close() {
    connected((client, accepted) => {
      for (const event of ['data', 'end', 'finish', 'close']) {
        accepted.on(event, () => fanOut(`accepted ${event}`, 1));
      }
      client.write('x', () => fanOut('written', 1));
      client.on('close', () => fanOut('client close', 1)).destroy();
      fanOut('start', 1);
    });
  },

  equal_timeouts_and_intervals() {
    for (let index = 0; index < 10; index++) setTimeout(fanOut, 1, `timeout ${index}`, 1);
    let rounds = 0;
    const interval = setInterval(() => {
      fanOut(`interval ${rounds}`, 1);
      if (++rounds === 5) clearInterval(interval);
    }, 1);
    block(3);
  },
};

const name = process.argv[2];
if (name === undefined) {
  console.log(Object.keys(cases).join('\n'));
} else {
  process.once('beforeExit', () => fanOut('beforeExit', 1));
  process.on('exit', () => console.log(events.join('\n')));
  cases[name]();
}
