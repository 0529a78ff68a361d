import { ActivityFailure, defineUpdate, setDefaultSignalHandler, setHandler } from '@temporalio/workflow';
import { handleSignal } from '../../core/base/problems.js';
import { checkAnswer, questionsOf, recordAnswer } from '../../core/runs/answers.js';
import { checkMark } from '../../core/runs/approvals.js';
import { saveTaskState, writeAllowance } from '../../core/runs/attempts.js';
import { recordRemote } from '../../core/runs/control/remote.js';
import { applyMark, checkMarkInTime } from '../../core/runs/control/stops.js';
import { describeRun, sendableResult, waitsOf } from '../../core/runs/describe.js';
import { nodeBatchesFrom, nodeUseOf, recordNodes } from '../../core/runs/node-reports.js';
import { outcomesOf, resultsOf } from '../../core/runs/rerun.js';
import type { RunState } from '../../core/runs/state.js';
import { unfinishedFrom } from '../../core/runs/unfinished.js';
import { invalid, messageOf, show, TidegateError } from '../../model/base/errors.js';
import { parse } from '../../model/base/parse.js';
import { QUERY, SIGNAL, UPDATE } from '../../model/engine/messages.js';
import { nodeBatchSchema } from '../../model/runs/nodes.js';
import { remoteNewsSchema } from '../../model/runs/remote.js';
import {
  type AnswerRequest,
  answerSchema,
  type Mark,
  markSchema,
  type Rerun,
  rememberSchema,
} from '../../model/runs/requests.js';
import { attemptId } from '../../model/runs/task-spec.js';
import type { Answer } from '../../model/runs/views.js';
import { replySchema } from '../../model/runs/waiting.js';
import { answerQuery, refusing } from '../base/handlers.js';
import type { Runner } from './runner.js';

/** Until a rerun knows its graph, what it was `asked` to do stands in for its plan. */
export function answerQueries(state: RunState, asked?: Rerun): void {
  answerQuery(QUERY.status, () => describeRun(state), 'Its events and tasks');
  answerQuery(QUERY.why, () => waitsOf(state, 5), 'What its tasks wait for');
  answerQuery(QUERY.questions, () => questionsOf(state), 'What it asks of people');
  answerQuery(
    QUERY.result,
    (task?: string | null) => sendableResult(state, task ?? undefined),
    "Its result, or a task's",
  );
  answerQuery(QUERY.plan, () => asked ?? state.plan);
  answerQuery(QUERY.writes, () => writeAllowance(state));
  answerQuery(QUERY.nodes, (from: number) => nodeBatchesFrom(state, from));
  answerQuery(QUERY.nodeUse, () => nodeUseOf(state));
  answerQuery(QUERY.outcomes, () => outcomesOf(state));
  answerQuery(QUERY.results, (ids: string[]) => resultsOf(state, ids));
  answerQuery(QUERY.unfinished, (from: number) => unfinishedFrom(state, from));
}

/** A run's signals and updates. */
export function answerOperators(state: RunState, runner: Runner): void {
  setDefaultSignalHandler((name, body) =>
    handleSignal(state.problems, { name, body }, Date.now(), () => {
      if (name === SIGNAL.reply) return runner.waits.receive(parse(replySchema(), body, 'its input'));
      if (name === SIGNAL.remember) return saveTaskState(state, parse(rememberSchema(), body, 'its input'));
      if (name === SIGNAL.nodes) return recordNodes(state, parse(nodeBatchSchema(), body, 'its input'));
      if (name === SIGNAL.remote) {
        recordRemote(state, parse(remoteNewsSchema(), body, 'its input'), Date.now());
        return runner.waits.show();
      }
      throw invalid('a run has no such signal. To answer a question, use "tidegate answer".');
    }),
  );

  const toMark = (body: unknown): Mark => {
    const request = parse(markSchema(), body, 'the request');
    checkMarkInTime(state, request);
    if (runner.isClosed) throw new TidegateError('busy', 'the run is ending. Try again.');
    return request;
  };
  setHandler(
    defineUpdate<void, [unknown]>(UPDATE.mark),
    (body) => refusing(() => runner.carryOut(applyMark(state, toMark(body), Date.now()))),
    // No replay runs a validator, so runs under any rules can refuse here.
    { validator: (body) => refusing(() => checkMark(state, outcomesOf(state), toMark(body))) },
  );

  const toAnswer = (body: unknown): AnswerRequest => parse(answerSchema(), body, 'the request');
  setHandler(defineUpdate<Answer, [unknown]>(UPDATE.answer), (body) => answer(state, runner, toAnswer(body)), {
    description: 'Answer a question: {"task":"review","value":true,"by":"your name"}',
    validator: (body) => void refusing(() => checkAnswer(state, toAnswer(body))),
  });
}

async function answer(state: RunState, runner: Runner, request: AnswerRequest): Promise<Answer> {
  let { instance, value } = refusing(() => checkAnswer(state, request));
  if (instance.asked?.question.kind === 'form' && !instance.asked.answer) {
    const parsed = await runner.steps.validate(instance, value).catch((error: unknown) => {
      if (!(error instanceof ActivityFailure)) throw error;
      return { error: `the answer could not be checked: ${messageOf(error.cause)}` };
    });
    value = refusing(() => {
      if ('error' in parsed) throw invalid(`task ${show(instance.id)}: ${parsed.error}`);
      // Another answer, or the timeout, may have come meanwhile.
      checkAnswer(state, request);
      return parsed.value;
    });
  }
  runner.waits.receive({ token: attemptId(instance.id, instance.attempts), state: 'success' });
  return recordAnswer(instance, value, request, Date.now());
}
