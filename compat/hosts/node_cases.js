// With no argument, lists the cases. With a name, runs that case in the current folder.
'use strict';

const assert = require('node:assert/strict');
const childProcess = require('node:child_process');
const cluster = require('node:cluster');
const crypto = require('node:crypto');
const dgram = require('node:dgram');
const dns = require('node:dns/promises');
const { once } = require('node:events');
const fs = require('node:fs');
const http = require('node:http');
const net = require('node:net');
const os = require('node:os');
const { buffer, text } = require('node:stream/consumers');
const { pipeline } = require('node:stream/promises');
const { setTimeout: sleep } = require('node:timers/promises');
const { promisify } = require('node:util');
const { Worker } = require('node:worker_threads');
const zlib = require('node:zlib');

const host = '127.0.0.1';
const payload = crypto.randomBytes(3 << 20);

const times = (count, job) => Promise.all(Array.from({ length: count }, (_, index) => job(index)));

async function listen(server, options = { host, port: 0 }) {
  await once(server.listen(options), 'listening');
  return server.address().port;
}

async function request(options, body) {
  const [response] = await once(http.request({ host, ...options }).end(body), 'response');
  return buffer(response);
}

// Signal handlers and the like do not keep the process alive by themselves.
async function keptAlive(promise) {
  const timer = setInterval(() => {}, 1000);
  return promise.finally(() => clearInterval(timer));
}

async function echoes(address) {
  const server = net.createServer((socket) => socket.pipe(socket));
  const port = await listen(server, address);
  await times(8, async () => {
    const client = net.connect({ ...address, port }).end(payload);
    assert.ok(payload.equals(await buffer(client)));
  });
  await once(server.close(), 'close');
}

async function boundDatagramSocket() {
  const socket = dgram.createSocket('udp4');
  await once(socket.bind(0, host), 'listening');
  return socket;
}

const cases = {
  async http() {
    const server = http.createServer((incoming, response) => incoming.pipe(response));
    const port = await listen(server);
    const agent = new http.Agent({ keepAlive: true, maxSockets: 16 });
    await times(300, async (index) => {
      const body = payload.subarray(index, index * index * 3 + 1000);
      assert.ok(body.equals(await request({ port, agent, method: 'POST' }, body)));
    });
    const response = await fetch(`http://${host}:${port}`, { method: 'POST', body: 'fetched' });
    assert.equal(await response.text(), 'fetched');
    agent.destroy();
    server.close();
  },

  tcp_back_pressure: () => echoes({ host, port: 0 }),
  unix_socket: () => echoes({ path: 'socket' }),
  abstract_socket: () => echoes({ path: `\0ruv-${crypto.randomUUID()}` }),

  async tcp_errors() {
    const server = net.createServer((socket) => socket.on('data', () => socket.resetAndDestroy()));
    const port = await listen(server);
    await assert.rejects(listen(net.createServer(), { host, port }), { code: 'EADDRINUSE' });
    const client = net.connect({ host, port });
    client.write('x');
    await assert.rejects(text(client), { code: 'ECONNRESET' });
    server.close();
    await assert.rejects(text(net.connect('missing')), { code: 'ENOENT' });
  },

  async files() {
    const files = fs.promises;
    await files.mkdir('a/b', { recursive: true });
    await times(64, async (index) => {
      const body = payload.subarray(0, index * 4099);
      await files.writeFile(`a/b/${index}`, body);
      assert.ok(body.equals(await files.readFile(`a/b/${index}`)));
      assert.equal((await files.stat(`a/b/${index}`)).size, body.length);
    });
    await files.cp('a', 'copy', { recursive: true });
    await files.symlink('copy/b', 'link');
    assert.equal(await files.realpath('link'), `${process.cwd()}/copy/b`);
    assert.equal((await Array.fromAsync(await files.opendir('link'))).length, 64);

    const file = await files.open('link/1', 'w+');
    await file.writev([Buffer.from('one'), Buffer.from('two')], 2);
    await file.truncate(7);
    await file.utimes(1000, 2000.5);
    await file.sync();
    assert.equal((await file.stat()).mtimeMs, 2000500);
    await file.close();
    assert.equal(fs.readFileSync('link/1', 'latin1'), '\0\0onetw');

    await assert.rejects(files.rmdir('a'), { code: 'ENOTEMPTY' });
    await files.rm('a', { recursive: true });
    await assert.rejects(files.readFile('a'), { code: 'ENOENT', syscall: 'open' });
    assert.deepEqual(await files.readdir('.'), ['copy', 'link']);
  },

  async file_streams_through_zlib() {
    await pipeline([payload], zlib.createGzip(), fs.createWriteStream('packed'));
    const unpacked = await buffer(fs.createReadStream('packed').pipe(zlib.createGunzip()));
    assert.ok(payload.equals(unpacked));
  },

  async crypto_on_the_pool() {
    await times(200, async (index) => {
      const input = [`secret ${index}`, 'salt', 50, 32, 'sha256'];
      const key = await promisify(crypto.pbkdf2)(...input);
      assert.deepEqual(key, crypto.pbkdf2Sync(...input));
      const digest = await crypto.subtle.digest('SHA-256', key);
      assert.deepEqual(Buffer.from(digest), crypto.hash('sha256', key, 'buffer'));
    });
  },

  async child_processes() {
    const cat = childProcess.spawn('cat');
    cat.stdin.end(payload);
    assert.ok(payload.equals(await buffer(cat.stdout)));
    await times(40, async (code) => {
      const child = childProcess.spawn('sh', ['-c', `exit ${code}`]);
      assert.deepEqual(await once(child, 'close'), [code, null]);
    });
    const sleeper = childProcess.spawn('sleep', ['60'], { detached: true });
    sleeper.kill();
    assert.deepEqual(await once(sleeper, 'exit'), [null, 'SIGTERM']);
    await assert.rejects(once(childProcess.spawn('missing'), 'exit'), { code: 'ENOENT' });

    const options = { cwd: '/', env: { WORD: 'set' }, input: 'in', encoding: 'utf8' };
    assert.equal(childProcess.execSync('echo $PWD $WORD $(cat)', options), '/ set in\n');
    assert.equal(childProcess.spawnSync('sleep', ['60'], { timeout: 50 }).error.code, 'ETIMEDOUT');
    fs.writeFileSync('script', 'echo no interpreter line', { mode: 0o755 });
    assert.equal(`${childProcess.execFileSync('./script')}`, 'no interpreter line\n');
  },

  async ipc_passes_handles() {
    const child = childProcess.fork(__filename, ['answer_on_handles']);
    const acceptor = net.createServer((socket) => child.send('socket', socket));
    const port = await listen(acceptor);
    await times(10, async () => assert.equal(await text(net.connect({ host, port })), 'socket'));

    child.send('server', acceptor);
    await once(child, 'message');
    acceptor.close();
    assert.equal(await text(net.connect({ host, port })), 'server');

    const [given, kept] = await times(2, boundDatagramSocket);
    child.send(kept.address().port, given);
    assert.equal(`${(await once(kept, 'message'))[0]}`, 'datagram');
    given.close();
    kept.close();
    child.disconnect();
    assert.deepEqual(await once(child, 'exit'), [0, null]);
  },

  async cluster() {
    cluster.setupPrimary({ args: ['serve_own_id'] });
    const workers = [cluster.fork(), cluster.fork()];
    const [[{ port }]] = await times(2, (index) => once(workers[index], 'listening'));
    const seen = new Set();
    while (seen.size < 2) seen.add(`${await request({ port, agent: false })}`);
    assert.deepEqual([...seen].sort(), ['1', '2']);
    await promisify(cluster.disconnect)();
  },

  async workers() {
    await times(4, async (index) => {
      const worker = new Worker(__filename, { argv: ['read_on_request'] });
      fs.writeFileSync(`file${index}`, `body ${index}`);
      for (let round = 0; round < 100; round++) {
        worker.postMessage(`file${index}`);
        assert.deepEqual(await once(worker, 'message'), [`body ${index}`]);
      }
      // Ending a worker closes its loop, here with a request under way.
      worker.postMessage(`file${index}`);
      await worker.terminate();
    });
  },

  async signals() {
    for (const name of ['SIGUSR2', 'SIGHUP', 'SIGINT', 'SIGUSR2']) {
      const caught = keptAlive(once(process, name));
      childProcess.exec(`kill -${os.constants.signals[name]} ${process.pid}`);
      assert.equal((await caught)[0], name);
    }
  },

  async watch() {
    const watcher = fs.watch('.');
    const after = async (change) => {
      change();
      return once(watcher, 'change');
    };
    assert.deepEqual(await after(() => fs.closeSync(fs.openSync('a', 'w'))), ['rename', 'a']);
    assert.deepEqual(await after(() => fs.appendFileSync('a', 'x')), ['change', 'a']);
    assert.deepEqual(await after(() => fs.unlinkSync('a')), ['rename', 'a']);
    watcher.close();
  },

  async watch_file() {
    fs.writeFileSync('a', '');
    const growth = setInterval(() => fs.appendFileSync('a', 'x'), 10);
    const [now, before] = await new Promise((resolve) => {
      fs.watchFile('a', { interval: 5 }, (...states) => resolve(states));
    });
    assert.ok(now.size >= before.size && now.ino === before.ino && now.size > 0);
    clearInterval(growth);
    fs.unwatchFile('a');
  },

  async dgram() {
    const [server, client] = await times(2, boundDatagramSocket);
    server.on('message', (message, from) => server.send(message, from.port, from.address));
    client.connect(server.address().port, host);
    await once(client, 'connect');
    for (const size of [0, 1, 1200, 1200, 1200, 9000, 65507]) {
      client.send(payload.subarray(0, size));
      assert.deepEqual((await once(client, 'message'))[0], payload.subarray(0, size));
    }
    const send = promisify(client.send).bind(client);
    await assert.rejects(send(payload.subarray(0, 65508)), { code: 'EMSGSIZE' });
    server.close();
    client.close();
  },

  async dns_of_localhost() {
    await times(50, async () => {
      assert.deepEqual(await dns.lookup('localhost', 4), { address: host, family: 4 });
    });
    assert.match((await dns.lookupService(host, 80)).hostname, /^localhost/);
  },

  async timers_and_idle_time() {
    const start = performance.now();
    await sleep(50);
    assert.ok(performance.now() - start >= 48);
    while (performance.eventLoopUtilization().idle === 0) await sleep(10);
    assert.ok(performance.nodeTiming.uvMetricsInfo.loopCount > 0);
  },

  async system_information() {
    assert.equal(os.hostname(), fs.readFileSync('/proc/sys/kernel/hostname', 'utf8').trim());
    assert.equal(os.homedir(), process.env.HOME);
    assert.ok(os.cpus().length >= os.availableParallelism());
    assert.ok(os.totalmem() > os.freemem() && process.memoryUsage().rss > payload.length);
    assert.ok(os.networkInterfaces().lo.some(({ cidr }) => cidr === '127.0.0.1/8'));
    process.title = 'renamed';
    assert.match(fs.readFileSync('/proc/self/cmdline', 'utf8'), /^renamed\0/);
    process.report.excludeNetwork = true;
    // The report walks every handle and reads its fields.
    const { libuv } = process.report.getReport();
    assert.ok(libuv.some(({ type }) => type === 'timer'));
  },
};

// What the cases' children and workers run.
const roles = {
  answer_on_handles() {
    process.on('message', (message, handle) => {
      if (message === 'socket') {
        handle.end('socket');
      } else if (message === 'server') {
        handle.once('connection', (socket) => socket.end('server', () => handle.close()));
        process.send('listening');
      } else {
        handle.send('datagram', message, host, () => handle.close());
      }
    });
  },

  serve_own_id() {
    http.createServer((_, response) => response.end(`${cluster.worker.id}`)).listen(0, host);
  },

  read_on_request() {
    const { parentPort } = require('node:worker_threads');
    parentPort.on('message', async (path) => {
      parentPort.postMessage(await fs.promises.readFile(path, 'utf8'));
    });
  },
};

const name = process.argv[2];
if (name === undefined) {
  console.log(Object.keys(cases).join('\n'));
} else if (name in roles) {
  roles[name]();
} else {
  cases[name]().then(() => console.log('ok'));
}
