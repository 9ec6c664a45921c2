# The usual hook call, in a fraction of the time that Python takes to start. It loads no module.
# All else goes to hook.py, with what has happened so far, so that no frame is sent twice.
# Run it with -ft: Perl then ignores PERL5OPT, PERL5LIB, PERLIO and the site's start-up script.

utf8::is_utf8($_) and utf8::encode($_) for @ARGV;  # PERL_UNICODE may have decoded them
my %option = map { $ARGV[$_ - 1], $ARGV[$_] } 1 .. $#ARGV;
my ($seconds, $folder) = ($option{'--deadline'}, $0 =~ m{(.*)/}s);
my ($payload, $reply, $stage, $socket) = ('', '', 'reading');
my $run = ($ENV{XDG_STATE_HOME} =~ m{^/} ? $ENV{XDG_STATE_HOME} : "$ENV{HOME}/.local/state")
  . '/agent-ways/run';

exit 1 if $seconds !~ /^[1-9]\d?\z/;  # `alarm` counts whole seconds; the shell then runs Python
@SIG{qw(__WARN__ PIPE ALRM)} = (sub { }, 'IGNORE', sub { die });
binmode STDIN;
binmode STDOUT;
alarm $seconds;

eval {
  # Past the limit, keep reading so that the writer is not cut off.
  1 while sysread STDIN, $payload, 65536, length $payload > 2**25 ? 2**25 + 1 : length $payload;
  exit if $payload eq '' || $ENV{WAYS_OFF} !~ /^0?\z/;
  $stage = 'unsent';
  my (undef, undef, $mode, undef, $owner) = lstat $run;
  $owner == $< && ($mode & 0170077) == 0040000 or die;
  $run =~ m{^/} && length "$run/daemon.sock" <= 103 && length $payload <= 2**25 or die;
  socket $socket, 1, 1, 0 or die;  # a Unix stream; a BSD's address starts with a byte for its length
  connect $socket, pack($^O eq 'linux' ? 'S' : 'xC', 1) . "$run/daemon.sock\0" or die;
  binmode $socket;

  my $allowed = $seconds - 0.15;
  my $is_on = sub { $ENV{"CLAUDE_CODE_$_[0]"} =~ /^\s*(?:1|true|yes|on)\s*\z/i };
  my %header = (
    'X-Deadline' => time + 1 + $allowed,  # at the latest, as `time` rounds down
    'X-Seconds-Left' => $allowed,
    'X-Can-Wait' => 1,
    'X-Project-Dir' => $ENV{CLAUDE_PROJECT_DIR},
    'X-Ways-Plugin' => $ENV{WAYS_PLUGIN},
    'X-Claude-Dir' => $ENV{CLAUDE_CONFIG_DIR} || ($ENV{HOME} or die) . '/.claude',
    'X-Environment-Bytes' => 0,
    'X-Context-Window' => length $ENV{CLAUDE_CONTEXT_WINDOW} ? $ENV{CLAUDE_CONTEXT_WINDOW}
      : !$option{'--host'} && $is_on->('DISABLE_1M_CONTEXT') && 200000,
    'X-Agent-Teams' => $ENV{CLAUDE_CODE_ENTRYPOINT} !~ /^sdk/ && $is_on->('EXPERIMENTAL_AGENT_TEAMS') && 1,
    'X-Ways-Host' => $option{'--host'},
    'X-Ways-Event' => $option{'--event'},
    'X-Hook-Process' => $$,
    'Content-Length' => length $payload,
    map { ("X-Variable-$_", $ENV{$_}) } qw(COPILOT_CLI COPILOT_HOME GEMINI_SESSION_ID),
  );
  my @fields = map { $header{$_} =~ /^[^\r\n]+\z/ ? "$_: $header{$_}\r\n" : () } keys %header;
  $stage = 'waiting';
  if (put($socket, join '', "POST /v1/hook HTTP/1.1\r\nHost: waysd\r\n", @fields, "\r\n", $payload)) {
    vec(my $ready, fileno $socket, 1) = 1;
    # Hanging up tells the daemon to spend no cooldown. A reply that is on its way still counts.
    my $is_late = select(my $found = $ready, undef, undef, $allowed) < 1;
    $is_late and shutdown $socket, 1 and select($ready, undef, undef, 0.03) < 1 and die;
    until ($reply =~ /\r\n\r\n/ && length $' >= ($` =~ /^content-length: *(\d+)/mi)[0]) {
      sysread $socket, $reply, 65536, length $reply or $is_late ? die : last;
    }
  }
  $stage = 'answered';

  my ($head, $body) = split /\r\n\r\n/, $reply, 2;
  my $version = text_of('VERSION') || (text_of('__init__.py') =~ /^SERIES = "(.*)"/m)[0];
  $head =~ m{^HTTP/1.1 20[04] } && $head =~ /^x-ways-version: \Q$version\E\r?$/mi or die;
  defined $body && length $body == ($head =~ /^content-length: *(\d+)/mi)[0] or die;
  $stage = '';
  put(STDOUT, $body) if $body =~ /^\{.*\}\z/s;
};
$SIG{ALRM} = 'IGNORE';
exit if !$stage;

# The timer runs on through `exec`, which is how Python knows the time that is left.
close $socket;
my $writer = open(STDIN, '-|') // exit;
put(STDOUT, $reply . $payload), exit if !$writer;
exec { $option{'--python'} } $option{'--python'}, '-I', '-S', "$folder/run_hook.py", @ARGV,
  '--stage', $stage, '--reply-bytes', length $reply;
exit 1;

sub text_of {
  open my $file, '<', "$folder/$_[0]" or return;
  local $/;
  <$file>;
}

sub put {
  my ($to, $bytes, $done) = (@_, 0);
  $done += syswrite($to, $bytes, length $bytes, $done) || return while $done < length $bytes;
  1;
}
