% A worker for `lqcert check --exec`, in Octave or MATLAB.
% Put your own code in evaluate(), and list what it offers in the handshake.
%
%   lqcert check --exec "octave-cli --quiet --norc worker.m"
%   lqcert check --exec "matlab -batch worker"
%
% These functions can be offered. Their arguments arrive in this order:
% @FUNCTIONS@
%
% Before R2024a, MATLAB wants a script's functions at its end: move the last lines, from "file =", above them.
1;

function results = evaluate(name, args)
  switch name
    case 'lyapunov'
      [A, W] = args{:};
      results = {sylvester(A, A', -W)};
    case 'oe_loss'
      [A, C, W1, W2, G, A_K, B_K, C_K] = args{:};
      if max(real(eig(A_K))) >= 0
        results = {Inf};
        return
      end
      A_cl = [A, zeros(size(A, 1), size(A_K, 1)); B_K * C, A_K];
      Sigma = sylvester(A_cl, A_cl', -blkdiag(W1, B_K * W2 * B_K'));
      results = {trace([G, -C_K] * Sigma * [G, -C_K]')};
    case 'lqr_cost'
      [A, B, Q, R, horizon, initial_states, K] = args{:};
      X = initial_states';
      cost = 0;
      for h = 0:horizon
        U = K * X;
        cost = cost + trace(X' * Q * X) + trace(U' * R * U);
        X = A * X + B * U;
      end
      results = {cost / size(X, 2)};
    otherwise
      results = {};
  end
end

function text = handshake()
  text = 'hello 1 lyapunov oe_loss lqr_cost only_finite_horizon=true';
end

% Nothing below needs to change.

function args = read_matrices(text)
  numbers = sscanf(text, '%f');
  args = {};
  at = 1;
  while at < numel(numbers)
    shape = numbers(at:at + 1);
    args{end + 1} = reshape(numbers(at + 2:at + 1 + prod(shape)), shape(2), shape(1))';
    at = at + 2 + prod(shape);
  end
end

function text = answer(name, request)
  try
    results = evaluate(name, read_matrices(request));
    text = 'ok';
    for i = 1:numel(results)
      M = full(results{i});
      if ~isreal(M)
        error('the result is complex');
      end
      text = [text, sprintf(' %d', size(M)), sprintf(' %.17g', M')];
    end
    if isempty(results)
      text = 'unsupported';
    end
  catch problem
    text = ['error ', regexprep(problem.message, '\s+', ' ')];
  end
end

function reply(number, text)
  fprintf('\n@lqcert %s %s\n', number, text);
  if exist('OCTAVE_VERSION', 'builtin')
    fflush(stdout);
  end
end

% Empty once lqcert has removed the folder, or has been silent for an hour.
function request = next_request(file)
  request = '';
  waiting = tic;
  id = fopen(file, 'r');
  while id < 0
    if ~isfolder(fileparts(file)) || toc(waiting) > 3600
      return
    end
    pause(min(0.0002 + toc(waiting) / 10, 0.05));
    id = fopen(file, 'r');
  end
  request = fgetl(id);
  fclose(id);
  if exist('OCTAVE_VERSION', 'builtin')
    unlink(file);  % Octave's delete would read the path as a pattern.
  else
    delete(file);
  end
end

% Requests come in a file, because MATLAB cannot read its standard input under -batch.
file = getenv('LQCERT_REQUEST');
if isempty(file)
  error('Start this worker with lqcert check --exec, on the same machine.');
end
reply('0', [handshake(), ' requests=file']);
request = next_request(file);
while ~isempty(request)
  words = regexp(request, '^(\S+) (\S+)(.*)$', 'tokens', 'once');
  reply(words{1}, answer(words{2}, words{3}));
  request = next_request(file);
end
