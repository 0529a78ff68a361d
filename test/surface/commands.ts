import { basename } from 'node:path';
import { TypeFlags } from 'typescript/sync';
import { callsIn, is } from './compiler.js';

/** Each command, argument and flag. The flags of the connection are listed once. */
export function commandLines(program) {
  return [program, ...program.commands].flatMap((command) => {
    const name = command.name();
    const argumentLines = command.registeredArguments.flatMap((argument, index) => [
      `${name} argument ${index + 1}: ${argument.required ? 'required' : 'optional'}${argument.variadic ? ', repeated' : ''}`,
      ...valueLines(`${name} argument ${index + 1}`, argument),
    ]);
    const flagLines = command.options.flatMap((option) => {
      const isShared = option.helpGroupHeading?.startsWith('Connection');
      const flag = `${isShared ? '(connection)' : name} ${option.long}`;
      return [
        `${flag}${option.required ? ' VALUE' : option.optional ? ' [VALUE]' : ''}${option.variadic ? '...' : ''}`,
        ...(isShared ? [`${name} takes (connection)`] : []),
        ...(option.mandatory ? [`${flag} is required`] : []),
        ...(option.short ? [`${flag} is also ${option.short}`] : []),
        ...(option.envVar ? [`${flag} is also $${option.envVar}`] : []),
        ...valueLines(flag, option),
      ];
    });
    return [name, ...command.aliases().map((alias) => `${name} is also ${alias}`), ...argumentLines, ...flagLines];
  });
}

function valueLines(at, { argChoices = [], defaultValue, defaultValueDescription = defaultValue }) {
  const choices = argChoices.map((choice) => `${at} can be ${choice}`);
  return defaultValue === undefined ? choices : [...choices, `${at} is by default ${defaultValueDescription}`];
}

/** Files that print for commands which are declared elsewhere. */
const PRINTS_FOR = {
  bulk: 'rerun, mark, dismiss',
  'wait-for-run': 'trigger, rerun',
  'watch-backfill': 'backfill',
  'print-logs': 'logs',
  index: 'import',
};

const PRINTED_ARGUMENT = new Map(Object.entries({ printJson: 0, printMore: 0, answer: 1 }));

/** The type of all that the commands print as JSON. Types in `known` are only named. */
export function jsonLines({ checker, file }, paths, known) {
  const fieldLines = (at, type) => {
    const text = checker.typeToString(type);
    if (known.includes(text.replace(/<\w+>$/, ''))) return [`${at}: ${text}`];
    if (type.flags & TypeFlags.Boolean) return [`${at}: boolean`];
    if (type.flags & TypeFlags.Union) return type.getTypes().flatMap((each) => fieldLines(at, each));
    if (checker.isArrayType(type)) return fieldLines(`${at}[]`, checker.getTypeArguments(type)[0]);
    if (!(type.flags & (TypeFlags.Object | TypeFlags.Intersection)) || checker.isTupleType(type))
      return [`${at}: ${text}`];
    const fields = type.getProperties();
    return checker.getTypeOfSymbol(fields).flatMap((each, index) => fieldLines(`${at}.${fields[index].name}`, each));
  };
  return paths
    .filter((path) => basename(path) !== 'output.ts')
    .flatMap((path) =>
      callsIn(file(path)).flatMap((call) => {
        // What is printed in pieces is never one value, so the call names its type.
        const { text } = call.expression;
        const value = text === 'printJsonPieces' ? call.typeArguments[0] : call.arguments[PRINTED_ARGUMENT.get(text)];
        if (!value) return [];
        const own = basename(path, '.ts');
        return fieldLines(
          `${commandAround(call) ?? PRINTS_FOR[own] ?? own} prints $`,
          checker.getTypeAtLocation(value),
        );
      }),
    );
}

/** The name at the start of the chain whose `.action()` holds this node. */
function commandAround(node) {
  if (!node) return undefined;
  if (!is(node, 'CallExpression') || node.expression.name?.text !== 'action') return commandAround(node.parent);
  return callsIn(node.expression).find((call) => is(call.arguments[0], 'StringLiteral') && isStart(call))?.arguments[0]
    .text;
}

function isStart({ expression }) {
  return is(expression, 'Identifier') || expression.name?.text === 'command';
}
