# Runs the case that its argument names, in the current folder.

constant HOST = '127.0.0.1';
my $text = "a line of text\n" x 50_000;

sub equal($actual, $expected) {
    die "expected {$expected.gist}, got {$actual.gist}" unless $actual eqv $expected;
}

sub case-tcp {
    my $server = IO::Socket::Async.listen(HOST, 0).tap: -> $peer {
        $peer.Supply(:bin).tap: { $peer.write($_) };
    };
    my $port = await $server.socket-port;
    await do for ^4 {
        start {
            my $client = await IO::Socket::Async.connect(HOST, $port);
            my $received = Buf.new;
            $client.print($text);
            react whenever $client.Supply(:bin) {
                $received.append($_);
                done if $received.bytes >= $text.chars;
            }
            equal $received.decode, $text;
            $client.close;
        }
    }
    $server.close;
}

sub case-udp {
    my $server = IO::Socket::Async.bind-udp(HOST, 0);
    my $received = $server.Supply.Channel;
    my $port = port-of-only-udp-socket;
    my $client = IO::Socket::Async.bind-udp(HOST, 0);
    for ^50 {
        await $client.print-to(HOST, $port, "datagram $_");
        equal $received.receive, "datagram $_";
    }
    .close for $server, $client;
}

# Rakudo cannot tell which port the kernel chose.
sub port-of-only-udp-socket {
    my $targets = dir('/proc/self/fd').map({ try .resolve.basename }).grep(*.defined).Set;
    my $row = '/proc/net/udp'.IO.lines.map(*.words).first({ $targets{"socket:[" ~ .[9] ~ "]"} });
    $row[1].split(':')[1].parse-base(16)
}

sub case-processes {
    my $cat = Proc::Async.new('cat', :w);
    my $output = '';
    $cat.stdout.tap: { $output ~= $_ };
    my $exited = $cat.start;
    await $cat.print($text);
    $cat.close-stdin;
    equal (await $exited).exitcode, 0;
    equal $output, $text;

    my $first = run 'seq', '1000', :out;
    equal run('tail', '-n1', :in($first.out), :out).out.slurp(:close), "1000\n";
    equal shell('exit 9').exitcode, 9;
    equal run('missing').Bool, False;

    my $sleeper = Proc::Async.new('sleep', '60');
    my $killed = $sleeper.start;
    await $sleeper.ready;
    $sleeper.kill(SIGTERM);
    equal (await $killed).signal, 15;
}

sub case-timers {
    my $start = now;
    await Promise.in(0.05);
    die 'the timer came early' if now - $start < 0.045;
    equal Supply.interval(0.005).head(10).list.sort.List, (^10).List;
}

sub case-files {
    mkdir 'folder';
    spurt 'folder/a', $text;
    copy 'folder/a', 'folder/b';
    rename 'folder/b', 'folder/c';
    'folder/c'.IO.symlink('link');
    chmod 0o600, 'folder/c';
    equal slurp('link'), $text;
    equal ('link'.IO.l, 'link'.IO.s, +'folder/c'.IO.mode), (True, $text.chars, 0o600);
    equal dir('folder').map(*.basename).sort.List, <a c>;
    unlink 'folder/a', 'folder/c';
    equal rmdir('folder'), ['folder'];
}

sub case-watch {
    react {
        whenever '.'.IO.watch {
            equal .path.IO.basename, 'made';
            done;
        }
        whenever Supply.interval(0.02) { spurt 'made', 'again' }
    }
}

sub case-signals {
    react {
        whenever signal(SIGWINCH) {
            equal $_, SIGWINCH;
            done;
        }
        whenever Supply.interval(0.05) { shell "kill -WINCH $*PID" }
    }
}

sub case-threads {
    my $lock = Lock.new;
    my $total = 0;
    my @threads = do for ^8 {
        Thread.start: { $lock.protect({ $total++ }) for ^2000 }
    }
    .finish for @threads;
    equal $total, 16_000;
}

sub MAIN($name) {
    ::("&case-$name")();
    say 'ok';
}
